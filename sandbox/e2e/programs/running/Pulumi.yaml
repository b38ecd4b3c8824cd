name: running
runtime: go
