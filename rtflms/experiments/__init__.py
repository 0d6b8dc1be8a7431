"""The papers' ensembles of learning curves."""
