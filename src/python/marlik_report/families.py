"""What the report calls each family of models, and its size."""

BASES = {"polynomial": "a polynomial of degree {}", "legendre": "a Legendre series of degree {}",
         "gaussian": "{} Gaussians", "sigmoid": "{} sigmoids", "bspline": "{} cubic B-splines",
         "fourier": "a Fourier series up to harmonic {}", "linear": "linear terms",
         "custom": "your own terms", "gp": "a Gaussian process"}
SIZE_NAMES = {"gp": "rows or centres", "custom": "terms",
              "polynomial": "degree", "legendre": "degree", "fourier": "harmonics",
              "linear": "inputs"}
