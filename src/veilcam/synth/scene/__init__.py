"""What a scene holds: a furnished room, its camera, and jointed mannequins."""
