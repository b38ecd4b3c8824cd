name: fleet
runtime: go
