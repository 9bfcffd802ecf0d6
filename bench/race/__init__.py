"""Races Laneflow against PyTorch and Triton. `bench/pack.py` packs it."""
