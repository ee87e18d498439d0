"""How mannequins move: each action is a script of key poses."""
