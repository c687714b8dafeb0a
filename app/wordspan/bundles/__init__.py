"""Finding, building and loading bundles: a manifest, its graphs and its host files."""
