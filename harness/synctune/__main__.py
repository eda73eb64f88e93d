from synctune.cli import main

main()
