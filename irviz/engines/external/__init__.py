"""The user's own `*-opt`: rewrite by rewrite with the recorder plugin, else pass by pass."""
