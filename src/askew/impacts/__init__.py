"""How much the outliers change statistics and models. A folder named impact would hide the function."""
