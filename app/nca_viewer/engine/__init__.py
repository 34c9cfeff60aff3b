"""The rule on the GPU: context, shader assembly and the two back ends."""
