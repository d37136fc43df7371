"""A simulated street, boat pond, camera and truck, made from no outside files."""
