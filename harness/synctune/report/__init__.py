"""HTML, Markdown and charts, drawn from stored runs."""
