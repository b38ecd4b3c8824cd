name: v7
runtime: go
