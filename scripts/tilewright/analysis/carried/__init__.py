"""What a loop hands from trip to trip, and whether its trips may be regrouped all the same."""
