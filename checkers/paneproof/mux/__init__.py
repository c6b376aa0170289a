"""The multiplexers. `base` is the protocol, and no server's reply leaves its adapter."""
