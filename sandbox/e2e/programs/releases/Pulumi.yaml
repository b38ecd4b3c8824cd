name: releases
runtime: go
