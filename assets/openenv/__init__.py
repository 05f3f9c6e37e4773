"""bitmoth's Play, as an OpenEnv environment."""
