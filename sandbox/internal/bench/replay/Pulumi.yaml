name: ekskit
runtime: go
