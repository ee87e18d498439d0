"""What changes in a picture and is nobody: pets, things and light."""
