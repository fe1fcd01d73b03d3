"""What keeps the book true to its code, and what builds its gathered pages."""
