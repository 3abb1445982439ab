"""What a large sweep costs besides its variants."""
