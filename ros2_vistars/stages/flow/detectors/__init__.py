"""Motion detectors from flies, rabbits and primates, as flow methods."""
