"""Reading what runs left in their folders, and deciding what of it still stands."""
