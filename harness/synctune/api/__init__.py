"""The jobs behind the commands. `synctune` exports them."""
