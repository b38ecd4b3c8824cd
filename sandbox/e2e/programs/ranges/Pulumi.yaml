name: ranges
runtime: go
