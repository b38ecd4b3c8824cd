name: hosts
runtime:
  name: nodejs
  options:
    nodeargs: --title="a b"
