"""The front end for combustion mechanisms. Cantera reads them, and these modules write the IR."""
