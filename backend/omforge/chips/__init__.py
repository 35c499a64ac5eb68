"""What is known about each chip and about the vendor's operators."""
