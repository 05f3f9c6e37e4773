spec_version: 1
name: chipforge
version: 0.1.0
type: space
# The server is a binary, started by the Dockerfile beside this file.
runtime: docker
app: bitmoth serve --host 0.0.0.0
port: 8000
