"""Sitecore's rules for include patches, made strict: whatever must find a node fails when it finds none."""

from lxml import etree

PATCH = "{http://www.sitecore.net/xmlconfig/}"


def parse(content):
    parser = etree.XMLParser(remove_comments=True, remove_blank_text=True)
    return etree.fromstring(content, parser).find("sitecore")


def apply(target, patch, strict=True):
    """Merge the children of `patch` into `target`. Stock files also patch nodes of Sitecore itself: not `strict`."""
    for child in patch:
        if child.tag == f"{PATCH}delete":
            target.getparent().remove(target)
        elif child.tag == f"{PATCH}attribute":
            target.set(child.get("name"), child.text or "")
        else:
            apply(_find_or_add(target, child, strict), child, strict)
    if (patch.text or "").strip():
        target.text = patch.text


def _find_or_add(parent, child, strict):
    attributes = {name: value for name, value in child.attrib.items() if not name.startswith(PATCH)}
    for node in parent.findall(child.tag):
        if attributes.items() <= dict(node.attrib).items():
            return node
    assert not strict or not child.findall(f".//{PATCH}*"), f"nothing matches {child.tag} {attributes}"
    node = etree.SubElement(parent, child.tag, attributes)
    for rule, place in (("after", "addnext"), ("before", "addprevious")):
        if strict and (selector := child.get(PATCH + rule)):
            [sibling] = parent.xpath(selector)
            getattr(sibling, place)(node)
    return node


def merged(*contents):
    root = etree.Element("sitecore")
    for content in contents:
        apply(root, parse(content), strict=False)
    return root


def facts(root):
    """Every pipeline's processors in order, every setting, and all else as text, for comparing two trees."""
    found = {}
    for pipeline in root.find("pipelines"):
        found[pipeline.tag] = [etree.tostring(node, method="c14n", exclusive=True).decode() for node in pipeline]
    found |= {setting.get("name"): setting.get("value") for setting in root.find("settings")}
    others = (node for node in root if node.tag not in ("pipelines", "settings"))
    return found | {node.tag: etree.tostring(node, method="c14n", exclusive=True).decode() for node in others}
