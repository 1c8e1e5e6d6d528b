"""The methods of `--warp` that need no camera. Each lays all photos on one plane, from their ties."""
