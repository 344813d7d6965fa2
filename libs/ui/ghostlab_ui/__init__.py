"""`ghostlab ui`: Streamlit pages over the same job folders as the commands."""
