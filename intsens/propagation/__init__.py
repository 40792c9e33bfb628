"""A batch of boxes in, sound bounds out."""
