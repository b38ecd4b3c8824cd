name: idle
runtime: go
