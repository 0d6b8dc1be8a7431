"""The numbers, meters and words beside the plots."""
