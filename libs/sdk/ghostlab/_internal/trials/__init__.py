"""Reads the folders of persona reporting: tasks, pools of personas, and jobs of trials."""
