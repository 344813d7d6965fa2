"""The files of persona reporting, in which a conversation is a trial and a folder of trials is a job."""
