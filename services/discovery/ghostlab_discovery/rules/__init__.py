"""Rules that hold one reply against another. What one suspects is confirmed on a fresh server before it is reported."""
