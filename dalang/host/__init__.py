"""What a Python program sees of Dalang: values on their way across, Models, Learners and Tables."""
