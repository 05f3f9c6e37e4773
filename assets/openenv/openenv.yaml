spec_version: 1
name: chipforge
version: 0.1.0
type: space
# The server is a binary, started by the Dockerfile beside this file.
runtime: docker
app: bitmoth serve --host 0.0.0.0
port: 8000
validation:
  reward:
    range: [0.0, 1.0]
    # A repair takes at least an edit and `submit`, and each step costs 0.01.
    oracle_tolerance: 0.02
    floor_margin: 0.25
  resources:
    cpu: 2.0
    memory_mb: 4096
    disk_mb: 2048
    episode_timeout_s: 600.0
  capabilities:
    verifier:
      kind: reward_channel
  types:
    tags: [verilog, debugging]
