"""Stills of normal and abnormal activities in restrooms, changing rooms and showers."""
