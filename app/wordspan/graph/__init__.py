"""The op interface in which networks are written, and the emitters that implement it."""
