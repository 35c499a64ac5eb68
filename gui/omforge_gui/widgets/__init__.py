"""Small widgets that every part of the window uses, and the style that draws them."""
