"""The train job: it gathers what each kind of model learns from, and runs the lessons of `training`."""
