"""The steps of a recipe. Each names a transform and holds its arguments."""
