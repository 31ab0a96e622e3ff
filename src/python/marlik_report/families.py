"""What the report calls the size of each family of models."""

SIZE_NAMES = {"gp": "rows, centres or neighbours", "custom": "terms",
              "polynomial": "degree", "legendre": "degree", "fourier": "harmonics",
              "linear": "inputs"}
