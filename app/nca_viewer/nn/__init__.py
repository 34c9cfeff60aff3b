"""The update rule in torch: rollouts and an `nn.Module`. Importing this does not import torch."""
