"""Everything that needs torch: pretrained backbones, heads, and the one training loop."""
