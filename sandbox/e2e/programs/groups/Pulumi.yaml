name: groups
runtime: go
