"""The final model: choosing the ensemble, gathering its fitted members, and predicting with them."""
