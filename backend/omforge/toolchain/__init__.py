"""Find and drive the vendor's compiler."""
