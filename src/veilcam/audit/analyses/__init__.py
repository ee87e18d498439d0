"""Further analyses that an audit can be asked for."""
