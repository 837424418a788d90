cores: 24
